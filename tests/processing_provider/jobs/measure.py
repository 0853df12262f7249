def job(site, run, folder):
    return {"INPUT": site["REFERENCE"], "CHM": site["CHM"], "OUTPUT": "TEMPORARY_OUTPUT"}
