import dev.hone.Options;
import dev.hone.Session;
import dev.hone.Tensor;
import java.io.File;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** The Java column of compare_interfaces.py. It takes and prints what call_times.c does. */
public final class CallTimes {
  public static void main(String[] arguments) {
    File model = new File(arguments[0]);
    File checkpoint = new File(arguments[1]);
    File exported = new File(arguments[2]);
    double seconds = Double.parseDouble(arguments[3]);

    Tensor image = Tensor.allocate(Tensor.Type.FLOAT32, 1, 1, 28, 28);
    Tensor label = Tensor.allocate(Tensor.Type.INT64, 1);
    Random random = new Random(0);
    for (FloatBuffer pixels = image.floats(); pixels.hasRemaining(); ) {
      pixels.put(random.nextFloat());
    }
    Options options = new Options();
    options.threads = 1;

    try (Session session = Session.open(model, options)) {
      time("open", seconds, () -> Session.open(model, options).close());
      time("train_step", seconds, () -> session.trainStep(image, label));
      time("infer", seconds, () -> session.infer(image));
      time("save", seconds, () -> session.saveCheckpoint(checkpoint));
      time("load", seconds, () -> session.loadCheckpoint(checkpoint));
      time("export", seconds, () -> session.exportOnnx(exported));
    }
  }

  private static void time(String name, double seconds, Runnable call) {
    List<Long> times = new ArrayList<>();
    for (long first = System.nanoTime(); System.nanoTime() - first < 1e9 * seconds; ) {
      long start = System.nanoTime();
      call.run();
      times.add(System.nanoTime() - start);
    }
    Collections.sort(times);
    System.out.println(name + " " + times.get(times.size() / 2) / 1e6);
  }
}
