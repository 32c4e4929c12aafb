"""Groups mail into templates, and manages each template from its first mail to its expiry.

The terms that this package uses:
- A *template* is the set of mails that one sending program, or *script*, produces from one design.
- A *leaf* is one piece of text in a mail's body.
- An *x-cluster* holds a domain's mails with the same XPaths. A *stripped structure* is those XPaths without indices
  or repeats. An *m-cluster* holds the stripped structures within a few edits of one of them, its *pivot*.
- A template is *past k* once k different people have received it. Only then may any of its text be stored.
- A *profile* counts the features of a template's recent mails. A *pattern* is the part that nearly all of them have.
- A mail *teaches* if it may change state. Replays, inline forwards and forgeries do not.

Start reading at `registry.py`, which calls the other modules.
"""
