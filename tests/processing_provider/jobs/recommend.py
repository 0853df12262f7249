def job(site, run, folder):
    return {"CHM": site["CHM"], "WEIGHT": 4}
