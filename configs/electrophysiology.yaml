# A probe of 384 channels and a sync channel, at 30 kHz: the field potential, and the spike band
# with the median of the channels taken off and each channel in units of its noise.
#
#   mpirun -n 8 slabmill run configs/electrophysiology.yaml
inputs:
  raw: {files: run_g0_t0.imec0.ap.bin, raw: {dtype: int16, shape: [-1, 385]}}
compute: |
  x = np.delete(raw[:, :384], 191, axis=1) * 2.34375   # without the reference site, in microvolts
  lfp = signal.decimate(x, 12, axis=0)
  sos = signal.butter(3, [300, 6000], "bandpass", fs=30000, output="sos")
  x = signal.sosfiltfilt(sos, x, axis=0)               # as on the whole recording: no seams
  x -= np.median(x, axis=1, keepdims=True)
  noise = np.median(np.abs(x), axis=0) / 0.6745        # exact, however long the recording is
  ap = x / noise
  r = np.corrcoef(ap, rowvar=False)
output: {path: clean.zarr, arrays: [lfp, ap, noise, r], dtype: float32}
