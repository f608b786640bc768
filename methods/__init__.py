"""Semi-supervised methods behind one interface.

The names below are the public API for writing a method; see docs/architecture.md.
"""

from methods.backbones import register_backbone
from methods.base import Info, Method, Stage, Terms
from methods.data import Task, TrainData
from methods.parts.backbones import build_classifier
from methods.parts.optim import Adam
from methods.registry import register
from methods.settings import ClassifierSettings, Settings

__all__ = [
    "Adam",
    "ClassifierSettings",
    "Info",
    "Method",
    "Settings",
    "Stage",
    "Task",
    "Terms",
    "TrainData",
    "build_classifier",
    "register",
    "register_backbone",
]
