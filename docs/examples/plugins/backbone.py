"""A backbone: a function from the `Task` to a network and the number of its outputs.

semibench puts the augmentation and input noise before it, and a ReLU, hidden noise and the class
layer after it. Like `mlp`, this one takes any inputs as they are. One that is like `cnn`, the
default, takes only images, which are augmented. A method that has a single backbone declines it.

bench run --plugin backbone.py --backbone wide --methods m2,vat --datasets digits
"""

import math

from torch import nn

from methods import Task, register_backbone


@register_backbone("wide", like="mlp")
def wide(task: Task) -> tuple[nn.Module, int]:
    return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(task.shape), 512)), 512
