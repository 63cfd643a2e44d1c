package dev.hone;

/** A call that failed. But for a lost device, it has changed neither the session nor a file. */
public final class HoneException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** In the order of {@code hone_status}. */
  public enum Status {
    /** An option, or a call's names, shapes, types or labels. */
    INVALID_ARGUMENT,
    /** A model or checkpoint that is damaged, foreign or inconsistent. */
    BAD_FILE,
    /** Valid, but beyond what hone does. */
    UNSUPPORTED,
    /** A NaN or an infinity in an input, the loss or a gradient. */
    NOT_FINITE,
    IO_ERROR,
    /** A failed allocation, or too small a memory budget. */
    OUT_OF_MEMORY,
    INTERNAL_ERROR,
    /** See {@link Session#setCancelled}. */
    CANCELLED,
    /** The session has gone back to the host's copy of its state, and to the CPU. */
    DEVICE_LOST
  }

  private final Status status;

  HoneException(int code, String message) {
    super(message);
    status = Status.values()[code - 1];
  }

  public Status getStatus() {
    return status;
  }
}
