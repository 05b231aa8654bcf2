"""The TFRecord store, the tf.data pipeline and augmentation."""
