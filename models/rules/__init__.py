"""Users' own extraction rules (docs/rules.md).

`decoding.py` and `program.py` turn a rule into a checked `Program`. `xpath.py` parses its XPaths into `expressions.py`,
which run on a mail's `tree.py`, and `values.py` converts the text that they select. `index.py` holds the rules in force
and runs them on a mail, and `selector.py` chooses whose result the event gets. `drafts.py` writes a first rule.
"""
