"""A batch of files, clock times, the table of detections, and alerts. It needs no TensorFlow."""
