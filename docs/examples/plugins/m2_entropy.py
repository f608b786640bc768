"""M2 with one more term. It has M2's recipes and controls on every backbone and kind of data.

bench run --plugin m2_entropy.py --methods m2,m2_entropy --datasets digits
"""

import torch

import methods

M2 = methods.get("m2")


class EntropySettings(M2.settings_type):
    entropy: float = 0.1


@methods.register
class M2Entropy(M2):
    name = "m2_entropy"
    info = methods.Info("M2 with entropy", "vae", "M2, with confident predictions.")
    settings: EntropySettings

    def loss(self, data: methods.TrainData, progress: torch.Tensor) -> methods.Terms:
        terms = super().loss(data, progress)
        entropy = methods.entropy(self.classifier(data.unlabelled(32))).mean()
        return terms | {"unlabelled_entropy": self.settings.entropy * entropy}
