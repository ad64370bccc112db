// Underlines errors in an editor, and shows their messages under the mouse.

const QUOTED_NAME = /["'‘`]([A-Za-z_][\w:]*)["'’`]/g;

// The first name that the message quotes and the line has, or else all of the line's text.
function findPlace(line, message) {
    for (const [, name] of message.matchAll(QUOTED_NAME)) {
        const start = line.text.search(new RegExp(`\\b${name}\\b`));
        if (start >= 0)
            return [line.from + start, line.from + start + name.length];
    }
    return [line.to - line.text.trimStart().length, line.from + line.text.trimEnd().length];
}

// Returns the editors' `extension`, and `underline(view, errors)`, which replaces a view's errors.
export function makeUnderlines({Decoration, EditorView, StateEffect, StateField, hoverTooltip}) {
    const setErrors = StateEffect.define();

    function decorate(doc, errors) {
        const ranges = errors.flatMap(({line, message}) => {
            const [from, to] = findPlace(doc.line(Math.min(line, doc.lines)), message);
            const mark = Decoration.mark({class: "icuda-error", message});
            return from < to ? [mark.range(from, to)] : [];
        });
        return Decoration.set(ranges, true);
    }

    // An edit takes the underlines off its lines. The others move with their text.
    function follow(marks, {changes, startState: {doc}}) {
        const isUntouched = (from, to) =>
            !changes.touchesRange(doc.lineAt(from).from, doc.lineAt(to).to);
        return changes.empty ? marks : marks.update({filter: isUntouched}).map(changes);
    }

    const field = StateField.define({
        create: () => Decoration.none,
        update(marks, transaction) {
            const errors = transaction.effects.find(effect => effect.is(setErrors));
            return errors ? decorate(transaction.newDoc, errors.value) : follow(marks, transaction);
        },
        provide: self => EditorView.decorations.from(self),
    });

    function findTooltip(view, pos) {
        const messages = new Set(), place = {pos, end: pos};
        view.state.field(field).between(pos, pos, (from, to, mark) => {
            messages.add(mark.spec.message);
            Object.assign(place, {pos: from, end: to});
        });
        const dom = document.createElement("div");
        dom.className = "icuda-message";
        dom.textContent = [...messages].join("\n");
        return messages.size ? {...place, create: () => ({dom})} : null;
    }

    const theme = EditorView.baseTheme({
        ".icuda-error": {
            textDecoration: "underline wavy var(--jp-error-color1)",
            textDecorationSkipInk: "none",
        },
        ".icuda-message": {
            maxWidth: "80ch",
            padding: "2px 6px",
            borderLeft: "3px solid var(--jp-error-color1)",
            background: "var(--jp-layout-color1)",
            color: "var(--jp-ui-font-color1)",
            whiteSpace: "pre-wrap",
        },
    });

    return {
        extension: [field, theme, hoverTooltip(findTooltip, {hideOnChange: true})],
        underline: (view, errors) => view.dispatch({effects: setErrors.of(errors)}),
    };
}
