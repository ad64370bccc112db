// Sends a notebook's active cell to its kernel as a draft, and has its errors underlined. The
// messages are those of kernel/jupyter/drafts.h.
import {isCuda, languageOf} from "./cells.js";

const TARGET = "icuda.drafts";
const SEND_MS = 60; // From the last key to the draft.
const COMPLAIN_MS = 1000; // From the last key to new underlines: half a line is seldom right.

// The comm to one kernel. It has one message under way at most, so none pile up behind a cell.
class Link {
    constructor(kernel, hear) {
        Object.assign(this, {kernel, hear, comm: null, next: null});
        this.isSending = this.isRefused = false;
    }

    get isOpen() {
        return this.comm !== null && !this.comm.isDisposed; // A restart disposes of it.
    }

    // Replaces the draft that is waiting, with null for none.
    async offer(draft) {
        this.next = draft;
        if (this.isSending)
            return;
        this.isSending = true;
        while (this.next && !this.isRefused) {
            try {
                await this.step();
            } catch (gone) { // The kernel has ended. Its successor gets a draft of its own.
                this.next = null;
            }
        }
        this.isSending = false;
    }

    async step() {
        const {language_info: {name}} = await this.kernel.info;
        const draft = this.next;
        if (!draft || !isCuda(name, draft.code)) {
            this.next = null;
        } else if (this.isOpen) {
            this.next = null;
            await this.comm.send(draft).done;
        } else {
            await this.open();
        }
    }

    // Python refuses until `%load_ext icuda` has run.
    async open() {
        this.comm = this.kernel.createComm(TARGET);
        this.comm.commsOverSubshells = "disabled"; // A draft is to wait for the cells before it.
        this.comm.onMsg = message => this.hear(message.content.data);
        await this.comm.open({}).done;
        this.isRefused = !this.isOpen;
    }

    close() {
        this.next = null;
        if (this.isOpen && !this.kernel.isDisposed)
            this.comm.close();
    }
}

export class Drafts {
    constructor(panel, underline) {
        Object.assign(this, {panel, underline, link: null, cell: null, version: 0});
        this.editedAt = -Infinity;
        const session = panel.sessionContext;
        session.kernelChanged.connect(this.connect, this);
        session.connectionStatusChanged.connect(this.hearConnection, this);
        session.statusChanged.connect(this.hearStatus, this);
        session.iopubMessage.connect(this.hearOutput, this);
        panel.content.activeCellChanged.connect(this.followCell, this);
        panel.disposed.connect(() => clearTimeout(this.timer));
        this.connect();
        this.followCell();
    }

    connect() {
        const {kernel} = this.panel.sessionContext.session || {};
        if (this.link)
            this.link.close();
        this.link = kernel ? new Link(kernel, answer => this.hearAnswer(answer)) : null;
        this.show([]);
        this.redraft();
    }

    // The reply that a link waits for may have been lost with the connection.
    hearConnection(session, status) {
        if (status === "connected")
            this.connect();
    }

    // A kernel that has died is restarted under the same connection.
    hearStatus(session, status) {
        if (status === "autorestarting") {
            this.hasDied = true;
        } else if (status === "idle" && this.hasDied) {
            this.hasDied = false;
            this.connect();
        }
    }

    // Any cell that runs may change what the draft means, or load the extension in Python.
    hearOutput(session, {parent_header: request, content}) {
        const hasRun = request.msg_type === "execute_request" && content.execution_state === "idle";
        if (hasRun && this.link) {
            this.link.isRefused = false;
            this.redraft();
        }
    }

    followCell() {
        this.show([]);
        if (this.model)
            this.model.sharedModel.changed.disconnect(this.hearChange, this);
        this.cell = this.panel.content.activeCell;
        this.model = this.cell && this.cell.model;
        if (this.model)
            this.model.sharedModel.changed.connect(this.hearChange, this);
        this.redraft();
    }

    hearChange(model, {sourceChange}) {
        if (sourceChange) {
            this.editedAt = performance.now();
            this.redraft();
        }
    }

    // From here on, no answer to an earlier draft is shown.
    redraft() {
        this.version++;
        if (this.link)
            this.link.offer(null);
        this.after(SEND_MS, () => this.send());
    }

    send() {
        if (!this.link || !this.model || this.model.isDisposed || this.model.type !== "code")
            return;
        const code = this.model.sharedModel.getSource();
        if (!isCuda(languageOf(this.model), code))
            this.show([]); // Its cell magic may have just been deleted.
        if (code.trim())
            this.link.offer({code, cell_id: this.model.id, version: this.version});
    }

    hearAnswer({errors, version}) {
        const wait = errors.length ? this.editedAt + COMPLAIN_MS - performance.now() : 0;
        if (version === this.version)
            this.after(wait, () => this.show(errors));
    }

    // There is one timer, so an edit also cancels the underlines that have yet to appear.
    after(ms, action) {
        clearTimeout(this.timer);
        this.timer = setTimeout(action, Math.max(ms, 0));
    }

    // A cell that has not yet been scrolled to has no editor.
    async show(errors) {
        const cell = this.cell;
        if (!cell || cell.isDisposed)
            return;
        await cell.ready;
        if (!cell.isDisposed)
            this.underline(cell.editor.editor, errors);
    }
}
