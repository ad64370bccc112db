// The two plugins, each of which can be disabled alone.
import {Drafts} from "./drafts.js";
import {makeHighlighting} from "./highlighting.js";
import {makeUnderlines} from "./underlines.js";

export function makePlugins(lab, codemirror) {
    // A long notebook makes a cell's editor only at need, and asks the registry then.
    function addToCodeCells(registry, name, extensionFor) {
        const factory = ({model}) => model.type === "code"
            ? lab.EditorExtensionRegistry.createImmutableExtension(extensionFor(model))
            : null;
        registry.addExtension({name, factory});
    }

    const highlighting = {
        id: "icuda:highlighting",
        description: "Highlights CUDA's words and icuda's magics.",
        autoStart: true,
        requires: [lab.IEditorExtensionRegistry, lab.IEditorLanguageRegistry],
        activate(app, registry, languages) {
            addToCodeCells(registry, "icuda-highlighting", makeHighlighting(codemirror, languages));
        },
    };
    const drafts = {
        id: "icuda:drafts",
        description: "Compiles a CUDA C cell as it is typed, and underlines its errors.",
        autoStart: true,
        requires: [lab.IEditorExtensionRegistry, lab.INotebookTracker],
        activate(app, registry, notebooks) {
            const {extension, underline} = makeUnderlines(codemirror);
            addToCodeCells(registry, "icuda-underlines", () => extension);
            notebooks.forEach(panel => new Drafts(panel, underline));
            notebooks.widgetAdded.connect((sender, panel) => new Drafts(panel, underline));
        },
    };
    return [highlighting, drafts];
}
