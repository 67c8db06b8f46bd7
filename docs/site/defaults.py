"""A Griffe extension: the API reference shows a default as its value, not as a constant."""

import griffe


class ShowDefaults(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        unvisited: list[griffe.Object] = [pkg]
        while unvisited:
            each = unvisited.pop()
            unvisited += [member for member in each.members.values() if not member.is_alias]
            for parameter in each.parameters if isinstance(each, griffe.Function) else ():
                name = str(parameter.default)
                if name.isupper() and name in each.module.members:
                    parameter.default = each.module[name].value
