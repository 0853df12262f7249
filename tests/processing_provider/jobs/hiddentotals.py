def job(site, run, folder):
    layers = {"INPUT": site["REFERENCE"], "PLOTS": site["UNITS"], "CHM": site["CHM"]}
    return {**layers, "OUTPUT": "TEMPORARY_OUTPUT"}
