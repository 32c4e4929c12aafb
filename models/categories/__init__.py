"""What a template is: features, the two levels of models, and how they learn."""
