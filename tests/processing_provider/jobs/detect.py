def job(site, run, folder):
    return {"CHM": site["CHM"], "OUTPUT": "TEMPORARY_OUTPUT"}
