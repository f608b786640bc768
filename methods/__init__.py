"""Semi-supervised methods behind one interface.

The names below are the public API for writing a method; see docs/reference.md.
"""

from methods.augment.labelled import LabelledAugment
from methods.augment.strong import StrongAugment, StrongSettings
from methods.augment.weak import WeakAugment, register_augmentation
from methods.base import GenerativeMethod, Method, Stage, Terms
from methods.data import Task, TrainData
from methods.info import Info, cite
from methods.losses import (
    bce_fake,
    bce_real,
    consistency_loss,
    entropy,
    feature_matching,
    labelled_term,
    masked_cross_entropy,
    sharpen,
)
from methods.networks.backbones import register_backbone
from methods.networks.classifier import (
    Classifier,
    build_classifier,
    eval_mode,
    eval_no_grad,
    forward_concat,
)
from methods.networks.layers import one_hot
from methods.registry import get, register
from methods.settings import (
    Activation,
    Backbone,
    Batch,
    ClassifierSettings,
    Norm,
    Only,
    Rate,
    RegularisedSettings,
    Search,
    Settings,
    Share,
    Widths,
)
from methods.training.ema import EMA, EMAMethod, EMASettings
from methods.training.optim import SGD, Adam, Optimiser
from methods.training.schedules import gaussian_ramp, ramp

__all__ = [
    "EMA",
    "SGD",
    "Activation",
    "Adam",
    "Backbone",
    "Batch",
    "Classifier",
    "ClassifierSettings",
    "EMAMethod",
    "EMASettings",
    "GenerativeMethod",
    "Info",
    "LabelledAugment",
    "Method",
    "Norm",
    "Only",
    "Optimiser",
    "Rate",
    "RegularisedSettings",
    "Search",
    "Settings",
    "Share",
    "Stage",
    "StrongAugment",
    "StrongSettings",
    "Task",
    "Terms",
    "TrainData",
    "WeakAugment",
    "Widths",
    "bce_fake",
    "bce_real",
    "build_classifier",
    "cite",
    "consistency_loss",
    "entropy",
    "eval_mode",
    "eval_no_grad",
    "feature_matching",
    "forward_concat",
    "gaussian_ramp",
    "get",
    "labelled_term",
    "masked_cross_entropy",
    "one_hot",
    "ramp",
    "register",
    "register_augmentation",
    "register_backbone",
    "sharpen",
]
