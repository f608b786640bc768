"""The classifier that TripleGAN's authors use on MNIST."""

from torch import nn

import methods
from methods.networks.architectures import conv_block
from methods.networks.classifier import convolutional
from methods.networks.initial import normal_weights

SMALLEST_UNPADDED = 16  # the side of an image of which enough is left without padding
WIDTH = 128


def mnist_convnet(
    task: methods.Task, s: methods.ClassifierSettings, unpadded: bool, authors_init: bool
) -> methods.Classifier:
    def pool() -> list[nn.Module]:
        return [nn.MaxPool2d(2, ceil_mode=True), nn.Dropout(0.5)]

    padded = not unpadded or min(task.shape[1:]) < SMALLEST_UNPADDED
    layers = [
        *conv_block(task.shape[0], 32, 5, padded=padded), *pool(),
        *conv_block(32, 64, 3), *conv_block(64, 64, 3, padded=padded), *pool(),
        *conv_block(64, WIDTH, 3), *conv_block(WIDTH, WIDTH, 3),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(),
    ]  # fmt: skip
    classifier = convolutional(task, s, layers, WIDTH)
    if authors_init:
        normal_weights(classifier.trunk, sd=0.05)
        normal_weights(classifier.head, sd=0.01)
    return classifier
