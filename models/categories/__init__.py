"""Classifies mail and templates into categories, and trains the models that do it.

There are two levels of logistic models. *Level one* scores a single mail from its words and form. *Level two* labels
a template from the mean of its mails' scores and from features of the template as a whole. The *starter model* ships
in the package, and all training builds on it.
"""
