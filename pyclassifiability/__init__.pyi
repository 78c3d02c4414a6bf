from . import measures as measures
from .analyses.saved.fit import fit as fit
from .analyses.saved.model import SavedModel as SavedModel
from .analyses.saved.model import load_model as load_model
from .analyses.verify.analysis import verify as verify
from .api import added_value as added_value
from .api import compare as compare
from .api import validate as validate
from .cohort.cohort import Cohort as Cohort
from .cohort.read import read_cohort as read_cohort
from .demo import demo_cohort as demo_cohort
from .errors import ClassifiabilityError as ClassifiabilityError
from .errors import DataWarning as DataWarning
from .errors import InputError as InputError
from .models.estimators import AveragedClassifier as AveragedClassifier
from .models.estimators import ClinicalClassifier as ClinicalClassifier
from .models.estimators import ExpressionClassifier as ExpressionClassifier
from .models.estimators import ForestClassifier as ForestClassifier
from .models.estimators import MultiStepClassifier as MultiStepClassifier
from .models.estimators import PrevalidationClassifier as PrevalidationClassifier
from .models.frames import features_and_outcome as features_and_outcome
from .models.risk.eortc import eortc_score as eortc_score
from .models.risk.nomogram import nomogram_scales as nomogram_scales
from .report.export import export as export
from .simulation import simulate as simulate

__version__: str
