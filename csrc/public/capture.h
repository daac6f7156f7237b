// ---- Capture ----
