"""The I/O of pictures: the fetcher, the OCR process, and the threads that work through the queue."""
