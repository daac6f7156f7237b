// ---- Reading ----
