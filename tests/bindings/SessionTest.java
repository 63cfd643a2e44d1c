import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Collections.singletonList;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import dev.hone.HoneException;
import dev.hone.HoneException.Status;
import dev.hone.Optimizer;
import dev.hone.Options;
import dev.hone.Parameter;
import dev.hone.Port;
import dev.hone.Session;
import dev.hone.Tensor;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.TemporaryFolder;

public final class SessionTest {
  private static final File MODEL = new File(System.getProperty("model"));
  private static final String BEYOND_UCS2 = "\uD83D\uDE00";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Tensor images = Tensor.allocate(Tensor.Type.FLOAT32, 8, 1, 28, 28);
  private final Tensor labels = Tensor.allocate(Tensor.Type.INT32, 8);
  private final Options options = new Options();

  @Before
  public void makeBatch() {
    Random random = new Random(0);
    FloatBuffer pixels = images.floats();
    while (pixels.hasRemaining()) pixels.put(random.nextFloat());
    labels.ints().put(new int[] {0, 1, 2, 3, 4, 5, 6, 7});
  }

  private static String failure(Status status, ThrowingRunnable call) {
    HoneException error = assertThrows(HoneException.class, call);
    assertEquals(status, error.getStatus());
    return error.getMessage();
  }

  @Test
  public void namesThatAreNotUtf8StayText() throws IOException {
    String model = new String(Files.readAllBytes(MODEL.toPath()), ISO_8859_1);
    File odd = folder.newFile();
    Files.write(odd.toPath(), model.replace("image", "\033\377\0\303\251").getBytes(ISO_8859_1));
    try (Session session = Session.open(odd, null)) {
      session.trainStep(images.named("\033\\xff\\x00\u00e9"), labels);
      String message = failure(Status.INVALID_ARGUMENT, () -> session.infer(labels));
      assertTrue(message, message.contains("\"\\x1b\\xff\\x00\u00e9\" has shape"));
    }
  }

  @Test
  public void fineTunesAMappedModelAndExportsIt() throws IOException {
    options.batchNorm.momentum = 0.5f;
    File tuned = new File(folder.getRoot(), "tuned" + BEYOND_UCS2 + ".onnx");
    try (FileChannel file = FileChannel.open(MODEL.toPath());
        Session session =
            Session.open(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()), options)) {
      assertTrue(session.evaluate(images, labels).accuracy < 0.5);
      for (int step = 0; step < 40; ++step) session.trainStep(images, labels);
      session.exportOnnx(tuned);
    }
    assertTrue(tuned.exists());
    Tensor logits;
    try (Session session = Session.open(tuned, null)) {
      assertEquals(1, session.evaluate(images, labels).accuracy, 0);
      logits = session.infer(images.named("image")).get(0);
    }
    assertEquals("logits", logits.getName());
    assertArrayEquals(new long[] {8, 10}, logits.getShape());
    assertTrue(logits.floats().get(0) > logits.floats().get(1));
  }

  @Test
  public void readsABufferInPlaceFromItsPosition() {
    FloatBuffer pixels = images.floats();
    pixels.position(7 * 28 * 28);
    Tensor last = Tensor.of(pixels, 1, 1, 28, 28);
    try (Session session = Session.open(MODEL, null)) {
      float score = session.infer(images).get(0).floats().get(70);
      assertEquals(score, session.infer(last).get(0).floats().get(0), 1e-4);
      pixels.put(new float[28 * 28]);
      assertNotEquals(score, session.infer(last).get(0).floats().get(0), 1e-2);
    }
  }

  @Test
  public void refusesBuffersThatItWouldMisread() {
    FloatBuffer bigEndian = ByteBuffer.allocateDirect(4).asFloatBuffer();
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(bigEndian, 1));
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(FloatBuffer.allocate(1), 1));
    failure(Status.INVALID_ARGUMENT, () -> Session.open(ByteBuffer.allocate(9), null));
    try (Session session = Session.open(MODEL, null)) {
      failure(Status.INVALID_ARGUMENT, () -> session.infer(Tensor.of(images.floats(), 9, 1, 28, 28)));
      assertThrows(NullPointerException.class, () -> session.trainStep(images, null));
      assertThrows(NullPointerException.class, () -> session.values(null));
    }
  }

  @Test
  public void failuresHaveTheirStatusAndCause() {
    File missing = new File("missing" + BEYOND_UCS2);
    assertTrue(failure(Status.IO_ERROR, () -> Session.open(missing, null)).contains(BEYOND_UCS2));
    ByteBuffer zeros = ByteBuffer.allocateDirect(9);
    failure(Status.BAD_FILE, () -> Session.open(zeros, null));
    failure(Status.BAD_FILE, () -> Session.openCaffe2(zeros, zeros, null));
    try (Session session = Session.open(MODEL, null)) {
      images.floats().put(Float.NaN);
      failure(Status.NOT_FINITE, () -> session.trainStep(images, labels));
      assertEquals(0, session.getStepCount());
    }
  }

  @Test
  public void optionsReachTheLibrary() {
    options.optimizer = new Optimizer.Sgd(0.5f);
    options.schedule.warmupUpdates = 4;
    options.groups = singletonList(new Options.Group("head.bias"));
    options.groups.get(0).rateFactor = 2;
    options.lossTerms = singletonList(new Options.LossTerm());
    options.lossTerms.get(0).kind = Options.Loss.CROSS_ENTROPY;
    options.preprocessing = singletonList(new Options.Preprocessing());
    options.preprocessing.get(0).scale = singletonList(0.5f);
    options.train = Collections.nCopies(100, "head.bias");
    options.keepGradients = true;
    try (Session session = Session.open(MODEL, options)) {
      float[] before = session.values("*", Parameter.Kind.TRAINED);
      assertEquals(10, before.length);
      session.trainStep(images, labels);
      float change = session.values("head.bias")[0] - before[0];
      assertEquals(-0.5 / 4 * 2 * session.gradients("head.bias")[0], change, 1e-6);
    }
  }

  @Test
  public void theDefaultsAreTheLibrarys() {
    try (Session ours = Session.open(MODEL, options);
        Session theirs = Session.open(MODEL, null)) {
      for (Session session : new Session[] {ours, theirs, ours, theirs}) {
        session.trainStep(images, labels);
      }
      assertArrayEquals(theirs.checkpointBytes(), ours.checkpointBytes());
    }
  }

  @Test
  public void resumesFromACheckpoint() {
    File file = new File(folder.getRoot(), "state");
    try (Session session = Session.open(MODEL, null);
        Session resumed = Session.open(MODEL, null)) {
      session.replaceHead(12, true, 0);
      session.setNote("next", BEYOND_UCS2);
      session.trainStep(images, labels);
      session.saveCheckpoint(file);
      resumed.loadCheckpoint(file);
      assertEquals(BEYOND_UCS2, resumed.getNote("next"));
      assertNull(resumed.getNote("other"));
      assertEquals(session.trainStep(images, labels), resumed.trainStep(images, labels), 0);

      resumed.reinitialize("*", Options.Initializer.KAIMING, 1);
      assertNotEquals(session.values("*")[0], resumed.values("*")[0], 0);
      resumed.setValues(session.values("*"), "*");
      assertArrayEquals(session.values("*"), resumed.values("*"), 0);
    }
  }

  @Test
  public void featuresStandInForTheInputs() {
    options.presets.head = true;
    try (Session session = Session.open(MODEL, options)) {
      List<Tensor> features = session.extractFeatures(images);
      float loss = session.evaluate(images, labels).loss;
      assertEquals(loss, session.trainStep(features, singletonList(labels)), 1e-4);
    }
  }

  @Test
  public void describesTheModel() {
    try (Session session = Session.open(MODEL, null)) {
      Port input = session.getInputs().get(0);
      assertEquals("image", input.name);
      assertEquals(Tensor.Type.FLOAT32, input.type);
      assertEquals(28, input.shape[3]);
      assertTrue(session.getParameters().stream().anyMatch(each -> !each.trains));
      assertTrue(session.getBlockers().isEmpty());
      assertTrue(session.estimateMemory(singletonList(images), singletonList(labels)) > 0);
    }
  }

  private Throwable interruptTraining(Session session, Runnable interruption) {
    CompletableFuture<Void> training = CompletableFuture.runAsync(() -> {
      for (int step = 0; step < 10_000; ++step) session.trainStep(images, labels);
    });
    while (session.getStepCount() == 0 && !training.isDone()) Thread.yield();
    interruption.run();
    return assertThrows(ExecutionException.class, training::get).getCause();
  }

  @Test
  public void anotherThreadCancelsTraining() {
    try (Session session = Session.open(MODEL, null)) {
      Throwable error = interruptTraining(session, () -> session.setCancelled(true));
      assertEquals(Status.CANCELLED, ((HoneException) error).getStatus());
    }
  }

  @Test
  public void closingWaitsForAStepAndMayBeRepeated() {
    Session session = Session.open(MODEL, null);
    assertTrue(interruptTraining(session, session::close) instanceof IllegalStateException);
    session.close();
  }
}
