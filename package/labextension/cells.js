// Which cells hold CUDA C.

const LANGUAGE = "cuda-cpp";
const CUDA_MAGIC = /^\s*%%(?:icuda|cu|cuda|cuda_run|cuda_group_save)(?!\S)/;

// `language` is the name in a kernel's language_info.
export function isCuda(language, text) {
    return language === LANGUAGE || (language === "python" && CUDA_MAGIC.test(text));
}

// By the notebook's metadata, which follows its kernel and is there before one has started.
export function languageOf(cellModel) {
    const notebook = cellModel.isDisposed ? null : cellModel.sharedModel.notebook;
    const metadata = key => (notebook && notebook.getMetadata(key)) || {};
    return metadata("language_info").name || metadata("kernelspec").language;
}
