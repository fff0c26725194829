"""Arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

Id = Annotated[str, Argument(metavar="ID")]
Refs = Annotated[
    list[str] | None, Option("--ref", metavar="PATH", help="A file it is about; repeatable.")
]
Tags = Annotated[list[str] | None, Option("--tag", metavar="TAG", help="Repeatable.")]
Cues = Annotated[
    list[str] | None,
    Option("--when", metavar="CUE", help="A task or symptom at which it is needed; repeatable."),
]
Always = Annotated[
    bool | None, Option("--always/--no-always", help="A standing rule, which opens every session.")
]
Anywhere = Annotated[bool, Option("--all", help="Look in every project, not only here.")]
