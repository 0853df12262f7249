def job(site, run, folder):
    return {"INPUT": site["REFERENCE"], "ORTHO": site["ORTHO"], "OUTPUT": "TEMPORARY_OUTPUT"}
