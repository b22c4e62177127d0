"""`heedmap.check`: change one part of a module's input, and see what else moves.

sandbox.py      runs the module from the same state each time, and keeps each submodule's output
arguments.py    finds the tokens among its arguments, their axes, and which of them are padding
leaks.py        compares two runs, and names the module where a change first strays
experiments.py  a later token, another item, the padding, the order of tokens
checker.py      runs those, and adds the recorder's notes, to make the Report of report.py
"""
