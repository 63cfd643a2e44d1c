import dev.hone.Options;
import dev.hone.Session;
import dev.hone.Tensor;
import java.io.File;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Random;

/** Prints the median microseconds of a step of one photo. Takes the model and the steps to time. */
public final class StepTime {
  public static void main(String[] arguments) {
    Tensor image = Tensor.allocate(Tensor.Type.FLOAT32, 1, 1, 28, 28);
    Tensor label = Tensor.allocate(Tensor.Type.INT64, 1);
    Random random = new Random(0);
    for (FloatBuffer pixels = image.floats(); pixels.hasRemaining(); ) {
      pixels.put(random.nextFloat());
    }
    Options options = new Options();
    options.threads = 1;

    long[] times = new long[Integer.parseInt(arguments[1])];
    try (Session session = Session.open(new File(arguments[0]), options)) {
      for (int step = 0; step < times.length; ++step) {
        long start = System.nanoTime();
        session.trainStep(image, label);
        times[step] = System.nanoTime() - start;
      }
    }
    Arrays.sort(times);
    System.out.println(times[times.length / 2] / 1e3);
  }
}
