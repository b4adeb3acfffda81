"""BERT-style transformer encoders: loading, the Keras network, pretraining and int8 scoring."""
