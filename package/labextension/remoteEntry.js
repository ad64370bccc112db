// The script that JupyterLab and Notebook load. It has the interface of a container in webpack's
// module federation, so nothing has to be built: `init` is given the page's own packages, and `get`
// gives the plugins.
(() => {
    const here = document.currentScript.src;
    let scope;

    // Another extension may offer its own version, but only the one that is in use will do.
    async function shared(name) {
        const versions = Object.values(scope[name]);
        const factory = await (versions.find(each => each.loaded) || versions[0]).get();
        return factory();
    }

    async function get() {
        const own = import(new URL("plugins.js", here).href);
        const lab = {
            ...await shared("@jupyterlab/notebook"),
            ...await shared("@jupyterlab/codemirror"),
        };
        const codemirror = {
            ...await shared("@codemirror/state"),
            ...await shared("@codemirror/view"),
        };
        const plugins = (await own).makePlugins(lab, codemirror);
        return () => ({__esModule: true, default: plugins});
    }

    function init(packages) {
        scope = packages;
    }

    window._JUPYTERLAB = window._JUPYTERLAB || {};
    window._JUPYTERLAB.icuda = {init, get};
})();
