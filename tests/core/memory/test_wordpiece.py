import pytest
from huggingface_hub import hf_hub_download
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from melian.config.home import embedder_folder
from melian.memory.embedding.onnx import MODEL
from melian.memory.embedding.wordpiece import WordPiece

# Blocks that have been stable for long enough for both to have the same Unicode tables.
BLOCKS = [(0, 0x4FF), (0x2000, 0x2064), (0x3041, 0x3096), (0x4E00, 0x4FFF), (0xAC00, 0xACFF), (0x1F600, 0x1F640)]
LETTERS = st.one_of(st.characters(min_codepoint=first, max_codepoint=last) for first, last in BLOCKS)


@pytest.fixture(scope="module")
def both():
    library = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    library.no_padding()
    library.enable_truncation(32)
    return WordPiece(embedder_folder() / "vocabulary.npy"), library


@settings(max_examples=500)
@given(st.text(LETTERS) | st.text("abcdeilnorstu '"))
@example("Zoë's café costs €3.50, isn't that unaffordable? İstanbul ΟΔΟΣ 猫 " + "x" * 101)
def test_it_gives_the_ids_that_the_library_does(both, text):
    ours, library = both
    assert ours.encode(text, 32) == library.encode(text).ids
