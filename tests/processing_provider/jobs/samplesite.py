def job(site, run, folder):
    return {"AREA_HA": 0.1, **dict.fromkeys(site, "TEMPORARY_OUTPUT")}
