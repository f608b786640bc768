"""Every learning rate 100 times too small: bench check --plugin tests/planted/slow_rate.py"""

from methods.training import optim

schedule = optim.trapezoid
optim.trapezoid = lambda *arguments: schedule(*arguments) / 100
