package dev.hone;

public final class Metrics {
  /** The mean over the batch. */
  public final float loss;
  /** From 0 to 1; NaN if no labels are classes. */
  public final float accuracy;
  /** Of the labels that the accuracy is over, or else of the samples. */
  public final long count;

  Metrics(float loss, float accuracy, long count) {
    this.loss = loss;
    this.accuracy = accuracy;
    this.count = count;
  }
}
