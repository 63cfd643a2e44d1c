// Fine-tunes the demo's classifier while the phone is idle and charging. When the system stops the
// job it saves, and the next run goes on from that step.
package dev.hone.example

import android.content.Context
import androidx.work.Constraints
import androidx.work.ExistingWorkPolicy
import androidx.work.OneTimeWorkRequest
import androidx.work.WorkManager
import androidx.work.Worker
import androidx.work.WorkerParameters
import dev.hone.HoneException
import dev.hone.Optimizer
import dev.hone.Options
import dev.hone.Session
import dev.hone.Tensor
import java.io.File
import java.io.FileInputStream
import java.nio.ByteBuffer
import java.nio.channels.FileChannel

private const val BATCH = 32L
private const val STEPS = 500L

abstract class FineTuneWorker(context: Context, parameters: WorkerParameters) :
    Worker(context, parameters) {

    /** Writes the app's own photos and their classes for that step. */
    protected abstract fun fillBatch(step: Long, images: Tensor, labels: Tensor)

    private var running: Session? = null

    override fun doWork(): Result {
        val options = Options().apply { optimizer = Optimizer.Adam(1e-4f) }
        Session.open(mapAsset("classifier.onnx"), options).use { session ->
            val checkpoint = File(applicationContext.filesDir, "state.safetensors")
            if (checkpoint.exists()) session.loadCheckpoint(checkpoint)
            synchronized(this) { running = session }
            try {
                train(session)
            } catch (error: HoneException) {
                if (error.status != HoneException.Status.CANCELLED) throw error
            } finally {
                synchronized(this) { running = null }
                session.setCancelled(false)
                session.saveCheckpoint(checkpoint)
            }
            if (session.stepCount < STEPS) return Result.retry()
            session.exportOnnx(File(applicationContext.filesDir, "tuned.onnx"))
            return Result.success()
        }
    }

    // Ends the step under way, which then changes nothing.
    override fun onStopped() {
        synchronized(this) { running?.setCancelled(true) }
    }

    private fun train(session: Session) {
        val images = Tensor.allocate(Tensor.Type.FLOAT32, BATCH, 1, 28, 28)
        val labels = Tensor.allocate(Tensor.Type.INT32, BATCH)
        while (session.stepCount < STEPS && !isStopped) {
            fillBatch(session.stepCount, images, labels)
            session.trainStep(images, labels)
        }
    }

    // The asset has to be stored as it is: androidResources { noCompress += "onnx" }.
    private fun mapAsset(name: String): ByteBuffer =
        applicationContext.assets.openFd(name).use { asset ->
            FileInputStream(asset.fileDescriptor).channel
                .map(FileChannel.MapMode.READ_ONLY, asset.startOffset, asset.length)
        }
}

fun scheduleFineTuning(context: Context, worker: Class<out FineTuneWorker>) {
    val whileIdle = Constraints.Builder().setRequiresCharging(true).setRequiresDeviceIdle(true)
    val request = OneTimeWorkRequest.Builder(worker).setConstraints(whileIdle.build()).build()
    WorkManager.getInstance(context).enqueueUniqueWork("fine-tune", ExistingWorkPolicy.KEEP, request)
}
