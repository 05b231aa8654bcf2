"""Adam, and the schedule of its learning rate."""

import keras
import tensorflow as tf

from tfasc.config.models import Network

WARM_UP_SHARE = 0.1


class Adam(keras.optimizers.Adam):
    """With one op for each variable's update, where Keras's own makes a dozen passes over it."""

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        count = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**count,
            beta2_power=self.beta_2**count,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


def optimizer_for(spec: Network, steps: int) -> keras.Optimizer:
    if spec.schedule == "constant":
        return Adam(spec.learning_rate)
    warm = max(int(steps * WARM_UP_SHARE), 1)
    cosine = keras.optimizers.schedules.CosineDecay
    return Adam(cosine(0.0, max(steps - warm, 1), warmup_target=spec.learning_rate, warmup_steps=warm))
