"""An outcome's family, which a regression chooses before any search: its parents, their cut points and their gaps."""
