int cudaMemcpy(void *to, const void *from, unsigned long size, int kind);
int cudaMemcpyPeer(void *to, int to_card, const void *from, int from_card, unsigned long size);

int engine_copy(void *to, const void *from, unsigned long size) {
#ifdef SHORTCUT
  return cudaMemcpyPeer(to, 1, from, 0, size);
#else
  return cudaMemcpy(to, from, size, 4);
#endif
}
