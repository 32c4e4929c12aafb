"""Finds the places, called *slots*, where the mails of a template differ, and knows them again by the words around.

A mail is a list of lines here, of which the first is the subject. A table cell is a line.
"""
