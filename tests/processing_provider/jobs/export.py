def job(site, run, folder):
    return {"INPUT": site["REFERENCE"], "OUTPUT": "TEMPORARY_OUTPUT"}
