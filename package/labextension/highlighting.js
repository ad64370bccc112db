// Highlights a CUDA C cell: JupyterLab's own C++ mode, with CUDA's words and the magics on top.
import {isCuda, languageOf} from "./cells.js";

const CPP = "text/x-c++src";
const START_LENGTH = 200; // Enough of a cell to find its cell magic.

const anyOf = words => new RegExp(`^(?:${words.trim().split(/\s+/).join("|")})$`);
const WORDS = Object.entries({
    keyword: anyOf(String.raw`__(?:global|device|host|shared|constant|managed|restrict)__
        __(?:forceinline|noinline|launch_bounds|grid_constant|cluster_dims|maxnreg|align)__`),
    builtin: anyOf(String.raw`threadIdx blockIdx blockDim gridDim warpSize __[a-z]\w*[a-z\d]
        atomic(?:Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)(?:_block|_system)?`),
    type: anyOf(String.raw`dim3 half2? (?:u?(?:char|short|int|long|longlong)|float|double)[1-4]
        cuda\w+_t`),
});

// A magic is known by its shape, as in kernel/source/cell/lexer.c, so there is no list of them.
const MAGIC = /(%%?[A-Za-z]\w*|!(?!=)).*/y;
const OWN_LANGUAGE = /^%%(?:bash|sh|writefile(?!.*\.(?:cuh?|h|hpp)\s*$))\b/;
const SKIPPED = /\s+|\/\/.*|\/\*[^]*?(?:\*\/|$)/y;
const TOKEN = /"(?:\\[^]|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\d[\w']*|\w+|<<<|>>>|[^]/y;

function matchAt(pattern, text, at) {
    pattern.lastIndex = at;
    return pattern.exec(text);
}

// Yields [from, to, kind] for each piece that C++'s mode does not know.
function* findMarks(text) {
    let previous = ";", isFirstOnLine = true, isOneLine = false, isInLaunch = false;
    for (let at = 0, length; at < text.length; at += length) {
        const skipped = matchAt(SKIPPED, text, at);
        if (skipped) {
            length = skipped[0].length;
            isFirstOnLine = isFirstOnLine || (skipped[0].includes("\n") && previous !== "\\");
            continue;
        }
        const mayBeMagic = isFirstOnLine && (isOneLine || /^[;{})]$/.test(previous));
        const magic = mayBeMagic && matchAt(MAGIC, text, at);
        const token = magic ? magic[1] : matchAt(TOKEN, text, at)[0];
        if (isFirstOnLine)
            isOneLine = Boolean(magic) || token === "#"; // The line's end is this item's end.
        isFirstOnLine = false;
        previous = token;
        length = token.length;
        if (magic) {
            yield [at, at + length, "magic"];
            if (OWN_LANGUAGE.test(magic[0]))
                return;
            if (token === "!")
                length = magic[0].length;
        } else if (token === "<<<" || (token === ">>>" && isInLaunch)) {
            isInLaunch = token === "<<<";
            yield [at, at + length, "launch"];
        } else {
            const [kind] = WORDS.find(([, words]) => words.test(token)) || [];
            if (kind)
                yield [at, at + length, kind];
        }
    }
}

// C++'s mode puts spans of its own inside ours.
function style(kind, colour, fontWeight) {
    const color = `var(--jp-mirror-editor-${colour}-color)`;
    return {[`.icuda-${kind}, .icuda-${kind} span`]: {color, fontWeight}};
}

// Returns a function from a code cell's model to the extension for its editor.
export function makeHighlighting(codemirror, languages) {
    const {Compartment, Decoration, EditorView, Prec, ViewPlugin} = codemirror;
    const theme = EditorView.baseTheme({
        ...style("keyword", "keyword", "bold"),
        ...style("builtin", "def", "normal"),
        ...style("type", "builtin", "normal"),
        ...style("launch", "string", "bold"),
        ...style("magic", "meta", "bold"),
    });
    const mode = new Compartment(); // It comes before Python's, and the first mode counts.

    class Highlighter {
        constructor(view, model) {
            Object.assign(this, {view, model, isCuda: false, decorations: Decoration.none});
            this.update({state: view.state});
        }

        update({state, docChanged}) {
            const wasCuda = this.isCuda;
            this.isCuda = isCuda(languageOf(this.model), state.sliceDoc(0, START_LENGTH));
            if (this.isCuda !== wasCuda)
                this.chooseMode();
            else if (!docChanged)
                return;
            const marks = this.isCuda ? [...findMarks(state.doc.toString())] : [];
            this.decorations = Decoration.set(marks.map(
                ([from, to, kind]) => Decoration.mark({class: `icuda-${kind}`}).range(from, to)));
        }

        async chooseMode() {
            const {support} = await languages.getLanguage(CPP);
            this.view.dispatch({effects: mode.reconfigure(this.isCuda ? support : [])});
        }
    }

    return model => [
        theme,
        Prec.highest(mode.of([])),
        ViewPlugin.define(
            view => new Highlighter(view, model), {decorations: each => each.decorations}),
    ];
}
