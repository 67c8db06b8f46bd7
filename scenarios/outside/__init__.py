"""The task files of the outside benchmark. Each also works with `ecorl compare --task FILE`."""
