"""`ecorl train-teacher`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

_TASKS = "[default: the task's]"


def train_teacher(
    out: Annotated[Path, Option(help="The file to save the teacher to, such as mine.safetensors.")],
    task: Annotated[
        list[str] | None,
        Option(
            help="The task that students train on. Repeatable; tasks are used in turn. [default: "
            "tool-making:resources=1,dynamics=0.05]"
        ),
    ] = None,
    student: Annotated[
        str | None, Option(help=f"The students' learning algorithm. {_TASKS}")
    ] = None,
    lives: Annotated[
        str, Option(metavar="N", help="How many students to train, one after another.")
    ] = "40",
    steps: Annotated[
        str | None, Option(metavar="N", help=f"Training steps for each student. {_TASKS}")
    ] = None,
    lessons: Annotated[
        str, Option(metavar="N", help="Lessons between the teacher's decisions.")
    ] = "20",
    lesson_steps: Annotated[
        str | None, Option(metavar="N", help=f"Steps in each lesson. {_TASKS}")
    ] = None,
    episodic: Annotated[
        bool | None,
        Option("--episodic/--one-life", help=f"Train students in episodes, or not. {_TASKS}"),
    ] = None,
    reward: Annotated[str, Option(help="Which of the task's rewards the student gets.")] = "sparse",
    knob: Annotated[
        list[str] | None,
        Option(
            help="A knob for the teacher to control. Repeatable. [default: spawn_distance and "
            "head_start, or all if the task has no spawn_distance]"
        ),
    ] = None,
    learner: Annotated[str, Option(help="The teacher's algorithm: dqn or ppo.")] = "dqn",
    actions: Annotated[
        str,
        Option(
            help="The teacher's action space: menu (five difficulties) or box (continuous; needs "
            "ppo)."
        ),
    ] = "menu",
    objective: Annotated[
        str, Option(help="The teacher's reward: score (the student's score) or gain (its change).")
    ] = "gain",
    discount: Annotated[
        str, Option(metavar="X", help="The teacher's discount per decision.")
    ] = "0.8",
    score_tasks: Annotated[
        str, Option(metavar="N", help="The number of levels on which that score is measured.")
    ] = "200",
    seed: Annotated[
        str,
        Option(
            metavar="N",
            help="The training's seed. The students' own seeds are always tuning seeds.",
        ),
    ] = "1000",
) -> None:
    """Train a teacher by reinforcement learning, and save it for use with --teacher.

    One of the teacher's episodes is the whole training, or life, of a new student.
    """
    from ecorl_ma.adapters.sb3.teacher_training import Learner, LifeSummary
    from ecorl_ma.adapters.sb3.teacher_training import train_teacher as train
    from ecorl_ma.adapters.teacher_view import teacher_env
    from ecorl_ma.study.options import USUAL_TASK
    from ecorl_ma.study.spec import Seed
    from ecorl_ma.support.files import user_path
    from ecorl_ma.support.options import Count, Share, check_value

    tasks, out = task or [USUAL_TASK], user_path(out)
    of_view: dict[str, Any] = {
        "student": student,
        "steps": steps,
        "lessons": lessons,
        "lesson_steps": lesson_steps,
        "reward": reward,
        "actions": actions,
        "objective": objective,
        "score_tasks": score_tasks,
    }
    of_learner = {
        "learner": check_value("learner", learner, Learner),
        "lives": check_value("lives", lives, Count),
        "discount": check_value("discount", discount, Share),
        "seed": check_value("seed", seed, Seed),
    }
    view = teacher_env(tasks, knobs=knob or (), episodic=episodic, **of_view)

    # Spell out the defaults, so that the stored command stays right if they change.
    students = {each.student.label for each in view.trainings}
    conditions = {"--episodic" if each.game.episodic else "--one-life" for each in view.trainings}
    of_view |= {"steps": view.budget, "lesson_steps": view.trainings[0].game.lesson_steps}
    if len(students) == 1:
        of_view["student"] = student or students.pop()
    else:  # no one name stands for those of unlike tasks
        del of_view["student"]
    flags = [("task", name) for name in tasks] + [("knob", name) for name in knob or ()]
    flags += (of_view | of_learner | {"out": out.name}).items()
    words = [word for flag, value in flags for word in (f"--{flag.replace('_', '-')}", str(value))]
    words += conditions if len(conditions) == 1 else []
    command = shlex.join(["ecorl", "train-teacher", *words])

    def show(life: LifeSummary) -> None:
        scores = f"mean score {life.mean_score:.2f}, final {life.final_score:.2f}"
        typer.echo(f"life {life.number} of {lives}: {scores}, {tasks[life.task]}", err=True)

    try:
        train(view, out, command=command, on_life=show, **of_learner)
    except KeyboardInterrupt:
        kept = f"{out} holds the teacher so far" if out.exists() else "No life had ended"
        typer.echo(f"Stopped. {kept}.", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"Saved. Try it: ecorl compare --teacher none --teacher {shlex.quote(str(out))}")
