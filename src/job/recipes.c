/* Steps and statistics that users ask for, and the lines of `compute` that do them. */
#include "job/read.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *words, *line;
} recipes[] = {
    {"log ln", "x = np.log(x)"},
    {"log10", "x = np.log10(x)"},
    {"exp", "x = np.exp(x)"},
    {"sqrt", "x = np.sqrt(x)"},
    {"square power", "x = x ** 2"},
    {"abs absolute rectify", "x = np.abs(x)"},
    {"round", "x = np.round(x, 2)"},
    {"astype cast convert", "x = x.astype(\"float32\")"},
    {"mask where threshold", "x = np.where(x > 0, x, np.nan)"},
    {"fillna fill nan_to_num", "x = np.nan_to_num(x)"},
    {"normalize normalise", "x = x / np.abs(x).max()"},
    {"flip reverse", "x = np.flip(x, axis=0)"},
    {"roll", "x = np.roll(x, 10, axis=1)"},
    {"pad", "x = np.pad(x, 1)"},
    {"reshape flatten ravel", "x = x.values.reshape(len(x), -1)"},
    {"sel", "x = x.sel(time=slice(\"1991\", \"2020\"))"},
    {"bandpass filter butter",
     "x = signal.sosfiltfilt(signal.butter(3, [300, 6000], \"bandpass\", fs=30000, "
     "output=\"sos\"), x, axis=0)"},
    {"highpass", "x = signal.sosfiltfilt(signal.butter(3, 300, \"highpass\", fs=30000, "
                 "output=\"sos\"), x, axis=0)"},
    {"lowpass", "x = signal.sosfiltfilt(signal.butter(3, 300, \"lowpass\", fs=30000, "
                "output=\"sos\"), x, axis=0)"},
    {"notch", "b, a = signal.iirnotch(50, 30, fs=1000); x = signal.filtfilt(b, a, x, axis=0)"},
    {"decimate downsample", "x = signal.decimate(x, 10, axis=0)"},
    {"detrend", "x = signal.detrend(x, axis=0)"},
    {"smooth gaussian blur", "x = ndimage.gaussian_filter(x, 2)"},
    {"rolling moving_average running_mean", "x = x.rolling(time=5, center=True).mean()"},
    {"diff", "x = np.diff(x, axis=0)"},
    {"gradient derivative", "x = np.gradient(x, axis=0)"},
    {"cumsum", "x = x.cumsum(axis=0)"},
    {"coarsen bin", "x = x.coarsen(time=2, boundary=\"trim\").mean()"},
    {"resample", "x = x.resample(time=\"MS\").mean()"},
    {"groupby climatology", "x = x.groupby(\"time.month\").mean()"},
    {"anomaly anomalies", "x = x.groupby(\"time.month\") - x.groupby(\"time.month\").mean()"},
    {"interp interpolate regrid", "x = x.interp(lat=np.arange(-60, 61, 5))"},
    {"common_median car cmr", "x = x - np.median(x, axis=1, keepdims=True)"},
    {"whiten", "w, v = np.linalg.eigh(np.cov(x)); x = v / np.sqrt(w) @ v.T @ np.array(x)"},
    {"median", "median = np.median(x, axis=0)"},
    {"quantile", "q95 = np.quantile(x, 0.95, axis=0)"},
    {"percentile", "p95 = np.percentile(x, 95, axis=0)"},
    {"mad", "mad = np.median(np.abs(x - np.median(x, axis=0)), axis=0)"},
    {"histogram hist", "counts, edges = np.histogram(x, bins=100)"},
    {"argmax", "peak = x.argmax(axis=0)"},
    {"argmin", "trough = x.argmin(axis=0)"},
    {"ptp range", "spread = x.max(axis=0) - x.min(axis=0)"},
    {"rms", "rms = np.sqrt((x ** 2).mean(axis=0))"},
    {"norm", "norm = np.linalg.norm(x, axis=0)"},
    {"weighted_mean area_mean",
     "mean = x.weighted(np.cos(np.deg2rad(x.lat))).mean([\"lat\", \"lon\"])"},
    {"trend slope polyfit", "trend = x.polyfit(\"time\", 1).polyfit_coefficients.sel(degree=1)"},
    {"psd welch spectrum", "f, power = signal.welch(x, fs=1000, axis=0)"},
};

static bool lists(const char *words, const char *word)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (length == strlen(word) && strncasecmp(words, word, length) == 0) return true;
    return false;
}

sm_status sm_refuse_for_compute(const sm_parser *in, const sm_yaml *node, const char *noun,
                                const char *word)
{
    for (size_t i = 0; i < SM_COUNT(recipes); i++)
        if (lists(recipes[i].words, word))
            return sm_refuse(in, node,
                             "there is no %s \"%s\", but compute can do it; use that key in place "
                             "of steps and statistics, with a line such as: %s",
                             noun, word, recipes[i].line);
    return SM_OK;
}
