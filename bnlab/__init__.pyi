from . import datasets as datasets
from . import operators as operators
from . import plots as plots
from . import widgets as widgets
from .classify.comparison import compare_classifiers as compare_classifiers
from .classify.estimator import BNClassifier as BNClassifier
from .data.reading import read_table as read_table
from .data.spreadsheet import write_table as write_table
from .data.survival import survival_table as survival_table
from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .network.model import Network as Network
from .network.model import as_network as as_network
from .network.model import read_network as read_network
from .rules.brute_force import all_rules as all_rules
from .rules.search import RuleSearch as RuleSearch
from .rules.search import extract_rules as extract_rules
from .structure.comparison import compare as compare
from .structure.given import fit as fit
from .structure.given import score as score
from .structure.independence import ci_test as ci_test
from .structure.search import StructureSearch as StructureSearch
from .structure.search import learn as learn
from .structure.summary import describe as describe
from .uncertainty.bootstrapping import bootstrap as bootstrap
from .widgets.tabs import lab as lab

__version__: str
