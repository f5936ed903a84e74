from .classify import ClassifyPanel as ClassifyPanel
from .data import DataPanel as DataPanel
from .learn import LearnPanel as LearnPanel
from .query import QueryPanel as QueryPanel
from .rules import RulesPanel as RulesPanel
from .sources import given as given
from .tabs import Lab as Lab
from .tabs import lab as lab
