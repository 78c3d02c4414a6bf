"""One module for each command, holding ``add_arguments(parser)`` and ``run(args)``.

A module's docstring is the command's help. Modules import the analyses inside ``run``, so that
``--help`` and usage errors answer at once.
"""
