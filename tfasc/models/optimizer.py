"""Adam, and the schedule of its learning rate."""

import keras

from tfasc.config.models import Network

WARM_UP_SHARE = 0.1


def optimizer_for(spec: Network, steps: int) -> keras.Optimizer:
    if spec.schedule == "constant":
        return keras.optimizers.Adam(spec.learning_rate)
    warm = max(int(steps * WARM_UP_SHARE), 1)
    cosine = keras.optimizers.schedules.CosineDecay
    return keras.optimizers.Adam(cosine(0.0, max(steps - warm, 1), warmup_target=spec.learning_rate, warmup_steps=warm))
