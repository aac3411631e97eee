"""`with_bm25s.py QUESTION [DOCUMENTS]` prints the best passages, from an index in the current folder.

Given documents, it first makes and saves that index. A passage is what lies under one heading.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import re
import sys
from pathlib import Path

import bm25s
import Stemmer

question, *documents = sys.argv[1:]
options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}

if documents:
    passages = [
        {"source": file.name, "text": text}
        for file in Path(documents[0]).rglob("*.md")
        for text in re.split(r"\n(?=#+ )", file.read_text())
    ]
    index = bm25s.BM25(corpus=passages)
    index.index(bm25s.tokenize([it["text"] for it in passages], **options), show_progress=False)
    index.save("index", show_progress=False)
else:
    index = bm25s.BM25.load("index", load_corpus=True, mmap=True)

found, _ = index.retrieve(bm25s.tokenize(question, **options), k=5, show_progress=False)
for passage in found[0]:
    print(passage["source"], passage["text"])
