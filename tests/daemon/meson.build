# SPDX-License-Identifier: MIT
executable('record_jobs', 'record_jobs.c', '../../daemon/worker/capture/recorder.c',
  dependencies: [trace_dep, libtracefs, libtraceevent])
