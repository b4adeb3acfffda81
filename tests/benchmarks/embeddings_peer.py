"""Run gensim from a text file to saved vectors, and print the training time in seconds."""

import json
import sys
import time

import gensim

if __name__ == "__main__":
    model_class, text_path, output_path, options = sys.argv[1:]
    model = getattr(gensim.models, model_class)(sg=1, **json.loads(options))
    model.build_vocab(corpus_file=text_path)
    start_time = time.perf_counter()
    model.train(corpus_file=text_path, total_words=model.corpus_total_words, epochs=model.epochs)
    print(time.perf_counter() - start_time)
    model.wv.save_word2vec_format(output_path, binary=True)
